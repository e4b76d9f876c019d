- id: stoprule-lint
  name: stoprule lint
  description: Find instructions that tell an agent to stop at a problem it could fix.
  entry: stoprule lint
  language: python
  files: >-
    (?xi)
    (^|/)(claude|claude\.local|agents|agents\.override|gemini|skill|copilot-instructions)\.md$
    | (^|/)\.cursorrules$
    | (^|/)\.(claude|codex|agents|gemini|github|cursor)/(skills|agents|commands|rules|instructions|prompts)/.*\.(md|mdc|toml)$
