"""Budget decisions. Values go in and a decision comes out; nothing here reads or writes."""
