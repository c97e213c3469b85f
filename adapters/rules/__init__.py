"""What a framework does instead of following the specification, by name.

A known deviation that names a rule excuses that rule's answer and nothing else, and a diagnosis
says which rule a wrong answer agrees with. Only the judge reads these; no backend does.
"""

from indexspec.adapters.rules import keys, narrowing, placement, stores

# Where several give one answer, a diagnosis names the first.
NAMED = {**placement.RULES, **stores.RULES, **keys.RULES, **narrowing.RULES}
