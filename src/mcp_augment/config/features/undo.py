"""`undo`"""

from mcp_augment.config.shapes import Shape, Switch, choice, number

SHAPES: dict[str, Shape] = {
    "undo": Switch(
        {
            "native": choice(("destructive", "all")),
            "max_age_days": number(least=0.00001),
            "max_store_mb": number(least=0.1),
            "max_file_mb": number(least=0.001, most=1000),
            "budget_seconds": number(least=0.001, most=600),
        }
    )
}
