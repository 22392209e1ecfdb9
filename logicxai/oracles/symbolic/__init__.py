"""Models as circuits, by SAT or on decision diagrams."""
