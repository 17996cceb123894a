import sys

from harness.command import ROOT

sys.path.insert(0, str(ROOT / "importers" / "python"))
