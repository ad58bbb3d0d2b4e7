"""Fits libcamera's `virtual` camera to pass for a Pi 5's: buffers, a sensor mode, and no repeated frames.

It is applied when picamera2 is first imported, so that beepi loads the library as it does on a Pi.
"""

import sys
from importlib.machinery import PathFinder


class _AfterImport:
    def find_spec(self, name, path, target=None):
        if name != "picamera2":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_fit(module):
            import virtual_board

            virtual_board.before_import()
            load(module)
            virtual_board.fit(module)

        spec.loader.exec_module = load_and_fit
        return spec


sys.meta_path.insert(0, _AfterImport())
