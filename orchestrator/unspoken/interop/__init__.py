"""Our problems behind the interfaces of other libraries."""
