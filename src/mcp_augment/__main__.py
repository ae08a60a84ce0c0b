import sys

from mcp_augment.cli import main

if __name__ == "__main__":
    sys.exit(main())
