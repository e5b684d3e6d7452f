"""The validation study. docs/validation.md describes each part and holds its figures."""
