"""Dialogues about one decision, suited to what the listener believes."""
