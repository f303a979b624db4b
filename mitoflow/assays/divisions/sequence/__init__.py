"""The default: networks that find each rounded cell, and follow it through nine frames."""
