"""Does what `typst eval --in DOCUMENT EXPRESSION` does."""

import sys

import typst

print(typst.eval(sys.argv[1], sys.argv[2]))
