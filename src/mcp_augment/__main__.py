import sys


def main() -> int:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from mcp_augment import native

        native.main(sys.argv[2:])
    from mcp_augment import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
