exports_files(["declared_imports.py"])
