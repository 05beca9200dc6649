"""Shorthand for dw-context-catalog's tools."""

from __future__ import annotations

from support.product import Json, Product

CATALOG = "dw-context-catalog"


def reached(product: Product, asset: str, column: str | None = None, **arguments: object) -> Json:
    """The blast radius by name: each asset's wrong columns, or None where all of it is wrong."""
    result = product.call(CATALOG, "blast_radius_analysis", assetId=asset, columnName=column, **arguments)
    return {entry["name"]: entry.get("columns") for entry in result["affected"]}


def explain(product: Product, asset: str, **arguments: object) -> Json:
    return product.call(CATALOG, "explain_table", assetId=asset, **arguments)
