"""Where macOS differs from Linux. The macOS branches are written from Apple's manuals and source, not run on a Mac."""

import sys

IS_MACOS = sys.platform == "darwin"
