"""The one engine: an event goes in and an answer comes out. It knows no JSON and no SQL."""
