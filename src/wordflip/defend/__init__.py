"""Pickled pipelines name `wordflip.defend.chinese.SoundAndShape`, so that path is fixed."""
