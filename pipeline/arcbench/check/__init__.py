"""`arcbench check`: try a study's models live, for little money, before the study spends much."""
