"""How numba optimises our code: only whole kernels, and each of them once.

Left alone, it would optimise every function with all that it calls, and make machine code of that.
The compiled loop nests ten calls deep, and took five times as long to compile.
"""

from typing import Any, ClassVar

from llvmlite.binding import Linkage, create_pass_builder, create_pipeline_tuning_options
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Keeps a function for its callers to link, and makes no machine code of it."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in [
            (self._shared_module, Linkage.linkonce_odr),
            (self._final_module, Linkage.available_externally),
        ]:
            for function in module.functions:
                if not function.is_declaration and function.name.startswith("_ZN"):
                    function.linkage = linkage


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The highest level of optimisation would copy the loop for each setting that it tests."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        options = create_pipeline_tuning_options(speed_level=2)
        options.loop_interleaving = False  # Rows of actions are too short for it.
        builder = create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(Compiler):  # type: ignore[misc]
    library: ClassVar[Any] = _KernelLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class PartCompiler(KernelCompiler):
    """For a function that only compiled code calls."""

    library = _PartLibrary
