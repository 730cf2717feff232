"""Communities and paths in a random graph."""

import networkx as nx


def bench_communities(seed: int) -> dict[str, float]:
    graph = nx.connected_watts_strogatz_graph(200, 6, 0.1, seed=seed)
    communities = nx.community.louvain_communities(graph, seed=seed)
    return {
        "modularity": nx.community.modularity(graph, communities),
        "min:path": nx.average_shortest_path_length(graph),
    }
