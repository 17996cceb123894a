import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
generator, critic_embed, critic = nn.Linear(4, 10), nn.Embedding(10, 6), nn.Linear(6, 1)
generator_opt = torch.optim.Adam(generator.parameters())
critic_opt = torch.optim.Adam([*critic_embed.parameters(), *critic.parameters()])
for step in range(3):
    probabilities = generator(torch.randn(8, 4)).softmax(-1)
    words = torch.multinomial(probabilities, 1)[:, 0]  # expect: integer-path
    real = torch.randint(10, (8,))
    critic_opt.zero_grad()
    (F.softplus(critic(critic_embed(words))) + F.softplus(-critic(critic_embed(real)))).mean().backward()
    critic_opt.step()
    generator_opt.zero_grad()
    F.softplus(-critic(critic_embed(words))).mean().backward()
    generator_opt.step()
