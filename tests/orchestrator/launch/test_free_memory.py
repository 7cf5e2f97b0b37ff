import pytest

from unspoken.launch import memory

VERSION_1 = {
    "membership": "4:memory:/job",
    "memory/job/memory.limit_in_bytes": "10000",
    "memory/job/memory.usage_in_bytes": "9000",
    "memory/job/memory.stat": "total_cache 5000\ntotal_active_file 1000\ntotal_inactive_file 2000",
}
VERSION_2 = {
    "membership": "0::/job/step",
    "job/memory.max": "10000",
    "job/memory.current": "9000",
    "job/memory.stat": "file 5000\nshmem 2000\nactive_file 1000\ninactive_file 2000",
    "job/step/memory.max": "8000",
    "job/step/memory.current": "100",
}


@pytest.mark.parametrize(
    ("files", "free"),
    [(VERSION_1, 4000), (VERSION_2, 4000), (VERSION_2 | {"job/step/memory.current": "8100"}, 0)],
)
def test_what_a_container_has_used_is_not_free_but_its_page_cache_is(
    files, free, tmp_path, monkeypatch
):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "membership")
    assert memory.available_memory() == free
