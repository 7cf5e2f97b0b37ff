def run_page(result): return ""
