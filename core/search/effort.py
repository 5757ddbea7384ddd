from core.search.search_params import QueryKind

Kind = QueryKind
__all__ = ["Kind", "QueryKind"]
