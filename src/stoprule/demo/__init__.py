"""`stoprule demo`: a short story played through the really installed hook."""
