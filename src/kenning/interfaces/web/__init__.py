"""`kenning ui`: a local site on which a person sees and corrects the memory."""
