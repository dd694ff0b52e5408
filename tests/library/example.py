"""example.py MODEL.json prints what example.c does."""
import sys

import batten

g = batten.load(sys.argv[1])
sites = {"y": [0.2, 0.4, 0.7], "x": [0.1, 0.5, 0.9]}
for quantity in g, g.gradient, g.stderr:
    for number in quantity(sites).ravel("F"):
        print("%.17g" % number)
