module topopatch/tests/awkward

go 1.26.0
