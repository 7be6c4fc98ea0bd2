"""Where the plugin's files are."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def source() -> Path:
    """The wheel carries the plugin. An editable install finds it at the root of the checkout."""
    return PACKAGE / "plugin" if (PACKAGE / "plugin").is_dir() else PACKAGE.parents[1]
