"""Budget decisions. Values go in and a verdict comes out; nothing here reads or writes."""
