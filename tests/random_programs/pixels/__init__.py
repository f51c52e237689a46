"""Random pixel shaders, with kills, demotes and derivatives in any control flow."""
