# Each preset lists where it differs from ARC's Standard harness, whose choices are the defaults.
official: {}
reasoning-only: {reasoning: kept}
compaction-only: {context: compact}
preserved: {reasoning: kept, context: compact, chain: true}
adapter: {reasoning: kept, context: compact, prompt: C}
