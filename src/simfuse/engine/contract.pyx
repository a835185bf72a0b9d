"""The enumerations of contract.pxd, for Python."""
