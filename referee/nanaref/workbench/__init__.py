"""An author's tools: new, check, match, play, debug and compare."""
