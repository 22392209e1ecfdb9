"""Seeded campaigns, too long for CI, that judge the product from outside."""
