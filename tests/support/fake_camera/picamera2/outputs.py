class Output:
    pass
