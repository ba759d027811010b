"""Quote another library's error in a message of ours."""


def brief(error: BaseException) -> str:
    """Its kind and the start of its first line, with no full stop."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200].rstrip('.')}"
