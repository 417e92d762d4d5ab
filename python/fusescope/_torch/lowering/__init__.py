"""From ATen graphs to linalg on tensors. Each operation is a nest, and a view only changes subscripts."""
