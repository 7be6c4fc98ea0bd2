"""How amounts and other people's text are written, everywhere."""

import time


def plain(text: str, width: int = 80) -> str:
    """One line that is safe to print: no control characters, and no longer than `width`."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: width * 4]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def tokens(count: float) -> str:
    for size, suffix in ((1_000_000, "M"), (1_000, "k")):
        if count >= size:
            return f"{count * 100 // size / 100:g}{suffix}"
    return f"{count:.0f}"


def dollars(usd: float) -> str:
    return f"${usd:,.4f}" if 0 < usd < 0.1 and round(usd, 2) != usd else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24) if hours >= 48 else (0, hours)
    parts = ((days, "d"), (hours, "h"), (0 if days else minutes, "min"), (0 if hours or days else rest, "s"))
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"


def round_up(amount: float, digits: tuple[float, ...]) -> float:
    """To the next number that begins with one of these."""
    power = 10.0 ** int(f"{amount:e}".partition("e")[2])
    return next(round(one * power, 10) for one in (*digits, 10) if one * power >= amount * (1 - 1e-9))


def moment(at: float, now: float) -> str:
    return time.strftime("%H:%M" if at - now < 20 * 3600 else "%a %H:%M", time.localtime(at))


def size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB" if count >= 1e3 else f"{count} B"


def model(name: str | None) -> str:
    """Without its provider and its date."""
    return plain((name or "-").rpartition("claude-")[2].partition("-20")[0].partition("@")[0], 24)


def some(names: list[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(plain(name, 120) for name in names[:most]) + more


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def redacted(url: str) -> str:
    """The address without credentials, which can stand before the host or in the query."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.partition('?')[0].partition('#')[0].rpartition('@')[2]}"
