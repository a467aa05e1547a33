"""The program that runs on each board, under MicroPython. `roomwave-agent flash` copies these modules to its root.

They import each other by bare name, and may use only MicroPython's subset of the standard library.
"""
