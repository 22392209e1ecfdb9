"""What a command is given: model files, tables, the project file, and the words of its options."""
