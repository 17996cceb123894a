import torch


@torch.library.custom_op("mine::softsign", mutates_args=())
def softsign(x: torch.Tensor) -> torch.Tensor:
    values = x.detach().numpy()
    return torch.from_numpy(values / (1 + abs(values)))


w = torch.ones(3, requires_grad=True)
loss = softsign(w * 2).sum()  # expect: unregistered-gradient
loss.backward()
# raises: RuntimeError
