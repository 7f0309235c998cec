"""Operations on a store as a whole: making it, inspecting it and going back in time."""
