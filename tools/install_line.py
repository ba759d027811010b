"""The line that says how to install the package."""

from publishing import ADDRESS


def install_line(extra: str = "") -> str:
    """`extra` is such as "hf" or "hf,teaching".

    Add the line when a page is written, not when it is read: Sphinx keeps what it has
    read, also for a build with another address.
    """
    extras = f"[{extra}]" if extra else ""
    if ADDRESS:
        how = f'<code>pip install "padwise{extras} @ git+{ADDRESS.url}"</code>'
    else:
        folder = f'".{extras}"' if extra else "."
        how = f"<code>pip install {folder}</code> in your copy of the project"
    return f'<p class="install-line">To install: {how}</p>'
