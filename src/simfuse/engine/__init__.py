"""How to compute. The engine evaluates expressions over pairs and knows no measure."""
