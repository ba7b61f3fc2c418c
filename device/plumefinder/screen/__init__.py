"""Drawing the LCD."""
