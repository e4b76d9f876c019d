"""Pure text analysis: a report goes in, a verdict comes out. The hook imports single modules as it needs them."""
