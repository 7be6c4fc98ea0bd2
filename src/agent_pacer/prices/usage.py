from agent_pacer.record import Record

COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Usage(Record):
    """What one response used."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0  # the part of the cache write that is kept for an hour
    web_searches: int = 0
    fast: bool = False
    in_one_country: bool = False

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens
