"""An author's tools: new, check, match, play, debug, review, compare, bench and tune."""
