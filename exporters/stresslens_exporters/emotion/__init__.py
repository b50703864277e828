"""The emotion model: data, network, training, export and evaluation."""
