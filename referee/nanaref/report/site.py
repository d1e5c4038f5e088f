def write_site(store, standings, out):
    return out
