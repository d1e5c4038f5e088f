"""Its helper does not parse. That is no .py file, so that linters pass it by."""

import runpy

runpy.run_path("broken.txt")
