"""Never gets as far as answering."""

import time

time.sleep(1000)
